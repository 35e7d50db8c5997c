//! Reading and writing profile files.
