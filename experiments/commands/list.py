import textwrap
from argparse import Namespace

from drmst.inference.methods import METHODS
from experiments.config.catalogue import GROUPS, Catalogue
from experiments.plugins.designs import Source
from experiments.plugins.loading import add_to_path

KEYS = {group: f"{group}=" for group in GROUPS} | {"sweep": "+sweep=", "penalty": "penalties="}


def main(arguments: Namespace) -> int:
    catalogue = Catalogue(arguments.config_dir)
    add_to_path(catalogue.user_folders)
    sections = {
        key: {name: catalogue.about(group, name) for name in catalogue.files[group]} for group, key in KEYS.items()
    }
    for name in sections["dgp="]:
        sections["dgp="][name] += f" Grid keys: {', '.join(Source(catalogue.node('dgp', name)).types)}."
    titles = {name: f"{method.title[0].upper()}{method.title[1:]}." for name, method in METHODS.items()}
    sections["methods="] = {"auto": "What drmst.compare would choose.", **titles}
    for key, entries in sections.items():
        print(key)
        for name, about in entries.items():
            print(textwrap.fill(f"  {name:18} {about}", 110, subsequent_indent=" " * 21))
        print()
    return 0
