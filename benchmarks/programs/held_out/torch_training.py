"""Train a float32 network of Linear layers with PyTorch, which brings MKL and OpenMP, and print its mean loss."""

import torch
from torch import nn

STEPS = 110

torch.manual_seed(0)
labels = torch.randint(10, (32, 256))
images = torch.randn(32, 256, 784) + 0.1 * torch.randn(10, 784)[labels]
network = nn.Sequential(nn.Linear(784, 1024), nn.ReLU(), nn.Linear(1024, 512), nn.ReLU(), nn.Linear(512, 10))
total = 0.0
for step in range(STEPS):
    loss = nn.functional.cross_entropy(network(images[step % 32]), labels[step % 32])
    network.zero_grad()
    loss.backward()
    # The update is written out because torch.optim imports the compiler, which would take much of so short a run.
    with torch.no_grad():
        for parameter in network.parameters():
            assert parameter.grad is not None
            parameter.sub_(parameter.grad, alpha=0.05)
    total += loss.item()
print(total / STEPS)
