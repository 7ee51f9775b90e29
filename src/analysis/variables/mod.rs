//! How each variable is used, under either addressing model.
