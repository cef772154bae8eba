"""`mogp export`. Its flags are in `options.py`."""

from mogp.commands.export.options import ExportOptions
from mogp.commands.options import command, keywords


@command(ExportOptions)
def export(options: ExportOptions) -> None:
    """Write a policy as an ONNX model, with its scaling and masks."""
    import mogp
    from mogp.report.terminal import print_text

    tensors = mogp.export(**keywords(options))
    print_text(f"Saved {options.out}, with these inputs and output:")
    for line in tensors:
        print_text(f"  {line}")
