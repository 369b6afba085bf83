import textwrap
from argparse import Namespace

from drmst.inference.methods import METHODS
from experiments.config.catalogue import GROUPS, Catalogue
from experiments.plugins.designs import Source
from experiments.plugins.loading import add_to_path


def main(arguments: Namespace) -> int:
    catalogue = Catalogue(arguments.config_dir)
    add_to_path(catalogue.user_folders)
    sections = {
        f"{group}=": {name: catalogue.about(group, name) for name in catalogue.files[group]} for group in GROUPS
    }
    for name in sections["dgp="]:
        sections["dgp="][name] += f" Grid keys: {', '.join(Source(catalogue.node('dgp', name)).types)}."
    sections["methods="] = {
        "auto": "What drmst.compare would choose.",
        **{name: f"{m.title[0].upper()}{m.title[1:]}." for name, m in METHODS.items()},
    }
    for key, entries in sections.items():
        print({"sweep=": "+sweep=", "penalty=": "penalties="}.get(key, key))
        for name, about in entries.items():
            print(
                textwrap.fill(about or " ", 110, initial_indent=f"  {name:18} ", subsequent_indent=" " * 21)
                or f"  {name}"
            )
        print()
    return 0
