//! Files of ipfs/bbloom.
