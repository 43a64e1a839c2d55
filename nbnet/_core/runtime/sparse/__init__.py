"""Arrays that store only some of their elements: `csr` and `row_sparse`.

How much is stored depends on values, so sparse calls wait for their inputs, and a graph is cut
where it holds one. The arithmetic is done by ordinary operators on the stored values.
"""
