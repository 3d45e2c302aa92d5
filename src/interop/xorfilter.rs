//! Files of FastFilter's xorfilter.
