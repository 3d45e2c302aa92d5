//! A SlateDB filter policy.
