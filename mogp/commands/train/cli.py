"""`mogp train`"""

import warnings

from mogp.commands.options import command, keywords
from mogp.commands.train.options import TrainOptions
from mogp.core.errors import InputError


@command(TrainOptions)
def train(options: TrainOptions) -> None:
    """Train one policy and save it."""
    if options.out is None:
        raise InputError("say where to save the policy, with --out FILE")
    import mogp
    from mogp.commands.train.call import TrainingWarning
    from mogp.report.terminal import print_text

    warnings.simplefilter("ignore", TrainingWarning)  # each is among the notes
    trained = mogp.train(**keywords(options))
    print_text(f"Saved {options.out}: {trained}")
    for note in trained.notes:
        print_text(f"Note: {note}", style="yellow", stderr=True)
