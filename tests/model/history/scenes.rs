//! What a history can do next, and short scripts for the situations that chance seldom builds.

use Cue::*;

#[derive(Clone, Copy, Debug)]
pub enum Cue {
    /// Issues a token as a login would, and checks it.
    Sign,
    /// Turns to another session of the same subject, and signs.
    SignElsewhere,
    /// Turns back to the session before.
    SignAsBefore,
    /// Issues a token with any faults, and checks it.
    SignOddly,
    Check,
    Explain,
    IsRevoked,
    Revoke,
    RevokeWithSession,
    RevokeSoFar,
    Prove,
    Block,
    Unblock,
    Adopt,
    Consume,
    Logout,
    RevokeId,
    EndSession,
    Bump,
    GetVersion,
    SetVersion,
    Ban,
    IsBanned,
    Unban,
    RevokeAll,
    RevokeByNewClaim,
    Start,
    /// With an `IDLE` or a `LIFETIME` that is over after `TimeOut`.
    StartBriefly,
    /// With `MAX 1 WHENFULL REJECT`.
    StartAlone,
    Sessions,
    EndOthers,
    History,
    Forget,
    Health,

    /// Up to a few seconds.
    Pause,
    TimeOut,
    /// Until just before or after an entry that is written now ends.
    Outlast,
    /// Past every moment that the clock has shown.
    CatchUp,
    Restart,
    Keyless(bool),
    Evicting(bool),
    ForeignWrite,
    Disturbance,
    /// Any single command.
    Anything,
}

/// With their weights.
pub const COMMANDS: &[(u32, Cue)] = &[
    (8, Sign),
    (6, SignOddly),
    (6, Check),
    (1, Explain),
    (1, IsRevoked),
    (3, Revoke),
    (1, RevokeSoFar),
    (4, Prove),
    (1, Adopt),
    (10, Consume),
    (2, Logout),
    (1, RevokeId),
    (3, EndSession),
    (1, Bump),
    (1, GetVersion),
    (1, SetVersion),
    (1, Ban),
    (1, IsBanned),
    (4, Unban),
    (1, RevokeAll),
    (10, Start),
    (1, Sessions),
    (1, EndOthers),
    (2, History),
    (1, Forget),
    (1, Health),
];

/// With their weights. All cues of a scene are about one subject in one realm.
pub const SCENES: &[(u32, &[Cue])] = &[
    (1800, &[Anything]),
    (600, &[ForeignWrite]),
    (800, &[Disturbance]),
    (5, &[CatchUp, Restart]),
    // A session times out, and another login prunes it.
    (20, &[StartBriefly, Sign, TimeOut, SignElsewhere, Start, SignAsBefore, Start, Outlast]),
    // It times out and is started again, or activity keeps it.
    (20, &[StartBriefly, Sign, TimeOut, Sign, Pause, Start, Pause, Sign, Sessions]),
    (20, &[StartBriefly, Sign, Pause, Consume, Pause, Start, Sessions, TimeOut, Sessions]),
    (10, &[StartBriefly, TimeOut, Sign, Outlast, Start]),
    // A later login gives it a LIFETIME that is over already.
    (15, &[Start, TimeOut, Sign, StartBriefly, Start]),
    // It is ended in some way, and its id comes back.
    (20, &[Start, Pause, Sign, EndSession, Pause, Start, Pause, Sign, EndSession, Start]),
    (10, &[Start, Pause, Sign, Bump, Pause, Start, Pause, Sign]),
    (20, &[Start, Sign, SignElsewhere, Start, SignElsewhere, Start, SignAsBefore, Start]),
    // A second and a third ENDOTHERS spare a session that an earlier one has ended.
    (20, &[Sign, SignElsewhere, EndOthers, Pause, SignAsBefore, EndOthers, EndOthers, Outlast]),
    (10, &[Start, SignElsewhere, Start, EndOthers, Pause, SignAsBefore, Start, EndOthers]),
    // A record expires after FORGET, or a write keeps it.
    (20, &[Start, Sign, SignElsewhere, Forget, History, Outlast, GetVersion, Bump]),
    (20, &[Sign, Forget, Pause, Start, Sign, Anything, Outlast, GetVersion]),
    // A cutoff must last, whatever comes after it.
    (15, &[Sign, Pause, RevokeAll, RevokeAll, Sign, Outlast, SignOddly]),
    // Its BEFORE may lie between a session's last activity and its newest token.
    (25, &[Start, TimeOut, Sign, RevokeAll, Sessions, Start, Pause, Sign]),
    // A token is replayed, or revoked without being at hand.
    (40, &[Sign, Consume, Consume, Consume]),
    (50, &[SignOddly, RevokeId, Check]),
    (10, &[Keyless(true), Health, RevokeAll, Anything, Health, Keyless(false)]),
    (10, &[Evicting(true), Health, Anything, Anything, Start, Evicting(false)]),
    // A login follows an ending at once, and the ending is repeated.
    (30, &[Sign, RevokeAll, Start, Pause, RevokeAll, Start, Pause, RevokeAll]),
    (15, &[Sign, EndOthers, SignElsewhere, Start, SignAsBefore, EndOthers]),
    // The only place on the list is taken by a session that may have ended.
    (15, &[Start, Pause, SetVersion, SignElsewhere, StartAlone]),
    (25, &[Start, Pause, RevokeAll, Pause, SignElsewhere, StartAlone]),
    // Somebody finds a dead token, whose session id a later login has.
    (
        15,
        &[
            Start,
            Sign,
            EndSession,
            TimeOut,
            Start,
            RevokeWithSession,
            Pause,
            RevokeWithSession,
            Check,
        ],
    ),
    (30, &[Sign, Sign, Anything, TimeOut, Start, RevokeWithSession, Check]),
    (15, &[Sign, SetVersion, TimeOut, Start, RevokeWithSession, Check]),
    (15, &[Sign, SignOddly, Revoke, TimeOut, Start, RevokeWithSession, Check]),
    // A block meets old tokens, new ones and a login, and is lifted or runs out.
    (25, &[Sign, Block, Pause, Sign, Start, Anything, Pause, Sign, Unblock, Check]),
    (10, &[Start, Sign, Block, RevokeAll, Block, TimeOut, Sign, Unblock, StartAlone]),
    // One client's logout, and its repeat.
    (20, &[Start, Sign, RevokeSoFar, Pause, Start, RevokeSoFar, Check]),
    (30, &[Sign, Prove, Prove]),
    // A realm takes cutoffs on 16 claim names.
    (1, &[RevokeByNewClaim; 17]),
];
