"""Arrays that store only some of their elements: `csr` and `row_sparse`.

How much is stored depends on values, so sparse calls wait for their inputs, and a graph that
holds one runs call by call. The arithmetic is done by ordinary operators on the stored values.
"""
