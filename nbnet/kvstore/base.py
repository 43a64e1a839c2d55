"""What a store offers to a Trainer."""

from typing import Any, ClassVar


class KVStoreBase:
    """The base of stores. A subclass writes `broadcast` and `pushpull`."""

    OPTIMIZER = "optimizer"
    _courier: Any = None  # what sends arrays to the other ranks, if there can be any
    kv_registry: ClassVar[dict[str, Any]] = {}

    @staticmethod
    def register(klass: Any) -> Any:
        """A class decorator that lets `create` and Trainer find a store by its class's name."""
        KVStoreBase.kv_registry[klass.__name__.lower()] = klass
        return klass

    def broadcast(self, key: Any, value: Any, out: Any, priority: int = 0) -> None:
        """Give every array in `out` the first worker's `value`."""
        raise NotImplementedError(f"{self.__class__.__name__} must define broadcast.")

    def pushpull(self, key: Any, value: Any, out: Any = None, priority: int = 0) -> None:
        """Sum the arrays `value` over all contexts and workers, into `out` or else themselves."""
        raise NotImplementedError(f"{self.__class__.__name__} must define pushpull.")

    def is_capable(self, capability: str) -> bool:
        """Whether it can do more than those two, such as run an `OPTIMIZER`."""
        return False

    def set_optimizer(self, optimizer: Any) -> None:
        raise NotImplementedError(f"{self.__class__.__name__} cannot run an optimizer.")

    def save_optimizer_states(self, fname: Any, dump_optimizer: bool = False) -> None:
        raise NotImplementedError(f"{self.__class__.__name__} has no optimizer to save.")

    def load_optimizer_states(self, fname: Any) -> None:
        raise NotImplementedError(f"{self.__class__.__name__} has no optimizer to load.")

    @property
    def type(self) -> str:
        return self.__class__.__name__.lower()

    @property
    def rank(self) -> int:
        """The number of this worker, from 0."""
        return 0

    @property
    def num_workers(self) -> int:
        return 1


@KVStoreBase.register
class TestStore(KVStoreBase):
    """The smallest store that a Trainer can use, and a pattern for new ones. It keeps nothing."""

    __test__ = False  # for pytest, which goes by the name

    def broadcast(self, key: Any, value: Any, out: Any, priority: int = 0) -> None:
        for array in out if isinstance(out, list) else [out]:
            value.copyto(array)

    def pushpull(self, key: Any, value: Any, out: Any = None, priority: int = 0) -> None:
        first, *others = value if isinstance(value, list) else [value]
        total = sum((each.as_in_context(first.context) for each in others), first.copy())
        self.broadcast(key, total, value if out is None else out)
