"""Reading a module through `torch.export`. Importing a file in here imports PyTorch."""
