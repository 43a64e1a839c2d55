"""Running things: storage, the engine, imperative calls, Programs and the tape."""
