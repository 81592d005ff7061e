"""The paper's classifier, and how its convergence is measured."""

from perfcast.user_input.settings import Positive, PositiveReal, Settings

_PAPER_SPAN = 4096 - 64


class SvmSettings(Settings):
    gamma: PositiveReal = 1e-6
    cost: PositiveReal = 1.0
    weight: PositiveReal = 5.0
    convergence_repeats: Positive = 20

    def gamma_for(self, span: int) -> float:
        """`gamma` is for the paper's range of sizes. The kernel keeps its width as a share of any other."""
        return self.gamma * (_PAPER_SPAN / span) ** 2
