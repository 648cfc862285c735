"""Whether the host can find a command or a decoder, which it never imports on a guess."""

from collections.abc import Sequence

from asd_host.errors import PluginError
from asd_host.registry.origins import Group, Origin, installed


def require_entry_point(group: Group, name: str, origin: Origin) -> Sequence[Origin]:
    """All who claim this name in the group, among whom an installed plugin must be."""
    claims = installed(group).get(name, [])
    if not isinstance(origin.module, str):
        return [origin, *claims]
    if all(claim.module != origin.module for claim in claims):
        raise PluginError(
            f'Add {name} = "{origin.module}" under [project.entry-points."{group}"] in '
            "pyproject.toml, and install the package again."
        )
    return claims
