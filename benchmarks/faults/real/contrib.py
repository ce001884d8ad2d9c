"""Faults of sb3-contrib."""

from sb3_contrib import QRDQN, RecurrentPPO
from sb3_contrib.common.recurrent.buffers import RecurrentRolloutBuffer

from faults.patching import Edit, edited
from faults.real.entry import RealFault
from faults.real.sb3 import with_policy

TwoLayerPPO = with_policy(RecurrentPPO, n_lstm_layers=2)


class StatesReshaped(TwoLayerPPO):
    def _setup_model(self) -> None:
        super()._setup_model()
        edits = [
            Edit("_get_samples", rf"({states}\[.*)\.swapaxes\(0, 1\)", r"\1.reshape(2, n_seq, -1)")
            for states in (
                "hidden_states_pi",
                "cell_states_pi",
                "hidden_states_vf",
                "cell_states_vf",
            )
        ]
        self.rollout_buffer.__class__ = edited(RecurrentRolloutBuffer, edits)


PADDING_COUNTED = [
    Edit("train", r"(policy_loss_2\))\[mask\]", r"\1 * mask"),
    Edit("train", r"(\*\* 2\))\[mask\]", r"\1 * mask"),
    Edit("train", r"entropy\[mask\]", "entropy * mask"),
]

FAULTS = [
    RealFault(
        "contrib_max_of_each_quantile",
        "sb3-contrib #17",
        "QR-DQN's target takes each quantile's maximum over actions, and not the best action's",
        lambda: edited(
            QRDQN, [Edit("train", r"next_quantiles\.gather.*", "next_quantiles.amax(2)")]
        ),
        lambda: QRDQN,
        shifts_answer=True,
        causes=("not-best-next-action",),
    ),
    RealFault(
        "contrib_lstm_states_reshaped",
        "sb3-contrib #111",
        "with two LSTM layers, an update's first states are mixed up between layers and sequences",
        lambda: StatesReshaped,
        lambda: TwoLayerPPO,
        shifts_answer=True,
        causes=("memory-lost",),
    ),
    RealFault(
        "contrib_padding_in_means",
        "sb3-contrib #78",
        "RecurrentPPO's losses are means over the padding too, so their scale varies by batch",
        lambda: edited(RecurrentPPO, PADDING_COUNTED),
        lambda: RecurrentPPO,
        shifts_answer=False,
    ),
]
