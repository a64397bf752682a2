# /// script
# dependencies = ["torch", "gpytorch"]
# ///
"""Trains an exact GP over every device by conjugate gradients, and predicts with it."""

import gpytorch
import torch

devices = [torch.device("cuda", index) for index in range(torch.cuda.device_count())]


class Regression(gpytorch.models.ExactGP):
    def __init__(self, x, y):
        super().__init__(x, y, gpytorch.likelihoods.GaussianLikelihood())
        self.mean = gpytorch.means.ConstantMean()
        kernel = gpytorch.kernels.ScaleKernel(gpytorch.kernels.RBFKernel())
        self.kernel = gpytorch.kernels.MultiDeviceKernel(kernel, devices, devices[0])

    def forward(self, x):
        return gpytorch.distributions.MultivariateNormal(self.mean(x), self.kernel(x))


torch.manual_seed(0)
# Above 800 points GPyTorch leaves Cholesky, whose dense form is a known case.
x = torch.rand(1000, 1, device=devices[0]) * 6
model = Regression(x, x.sin().squeeze() + 0.1 * torch.randn(1000, device=devices[0])).to(devices[0])
evidence = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
optimiser = torch.optim.Adam(model.parameters(), lr=0.2)
losses = []
for _ in range(8):
    optimiser.zero_grad()
    loss = -evidence(model(x), model.train_targets)
    loss.backward()
    optimiser.step()
    losses.append(loss.item())
assert losses[-1] < losses[0] - 0.3, losses

points = torch.linspace(1, 5, 400, device=devices[0])[:, None]
with torch.no_grad(), gpytorch.settings.fast_pred_var():
    mean = model.eval()(points).mean
torch.testing.assert_close(mean, points.sin().squeeze(), atol=0.1, rtol=0)
