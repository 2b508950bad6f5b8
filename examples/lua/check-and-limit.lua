-- Checks a token and rate-limits its subject, in one call.
--
--   EVALSHA <sha> 0 <token> <requests> <seconds>
--
-- Replies as JWT.CHECK does, with one more status: rate-limited. It is written for a single server
-- and for tokens whose `sub` is text. The token is one of EVALSHA's own arguments, so SLOWLOG and
-- MONITOR can show it.

local token, limit, seconds = ARGV[1], tonumber(ARGV[2]), ARGV[3]

local verdict = redis.call('JWT.CHECK', token)
if verdict[1] ~= 'valid' then
  return verdict
end

local subject = cjson.decode(verdict[2]).sub
if type(subject) ~= 'string' then
  return { 'wrong-claim', 'the rate limit needs the claim sub, as text' }
end

local counter = 'rate:' .. subject
redis.call('SET', counter, 0, 'NX', 'EX', seconds)
if redis.call('INCR', counter) > limit then
  return { 'rate-limited', 'try again in ' .. redis.call('PTTL', counter) .. ' ms' }
end
return verdict
