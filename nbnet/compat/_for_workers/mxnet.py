"""What a new process finds as `mxnet` if its parent had installed the alias."""

import sys

from nbnet import compat

del sys.modules[__name__]
compat.install()
