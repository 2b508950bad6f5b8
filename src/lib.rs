pub mod base; pub mod keys; pub mod token; pub mod revocation;
