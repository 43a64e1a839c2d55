"""Private machinery, in the order data flows: ir, ops, passes, backends, runtime, formats."""
