"""Write a policy as an ONNX model."""

from os import PathLike

from mogp.commands.export.options import ExportOptions
from mogp.commands.options import library_call
from mogp.core.errors import InputError
from mogp.core.files import check_output, write_atomically
from mogp.policies.export.model import EXPORTABLE, onnx_model
from mogp.policies.loading import load_policy
from mogp.policies.policy import Policy


@library_call(ExportOptions)
def export(options: ExportOptions) -> list[str]:
    """Write an ONNX model that acts as `Policy.action_batch` does, and describe its tensors.

    The weights are one of its inputs, unless `weights` or the policy's training fixed them.
    Returns a line for each input and for the output.
    """
    given = options.policy
    out = check_output(options.out, force=options.force, inputs=[given])
    policy = load_policy(given) if isinstance(given, str | PathLike) else given
    if not isinstance(policy, Policy):
        raise InputError(f"a {type(policy).__name__} cannot be exported. {EXPORTABLE}")
    fixed = options.weights is not None or policy.weights is not None
    model = onnx_model(policy._learner, policy._vector(options.weights)[0] if fixed else None)
    write_atomically(out, model.SerializeToString())
    return [f"{each.name}: {each.doc_string}" for each in (*model.graph.input, *model.graph.output)]
