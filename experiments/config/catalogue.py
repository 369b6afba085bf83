"""The config groups, built in and from --config-dir, read through Hydra."""

import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from hydra import compose, initialize_config_dir
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from drmst.messages import suggest
from experiments import ExperimentError

GROUPS = ("sweep", "dgp", "pair", "penalty", "backend")


def built_in_folder() -> Path:
    """Inside the package when installed, and beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    return next(
        folder for folder in (package / "configs", package.parent / "configs") if (folder / "config.yaml").exists()
    )


class Catalogue:
    def __init__(self, user_folders: Sequence[Path] = ()) -> None:
        self.user_folders = [folder.resolve() for folder in user_folders]
        self.files: dict[str, dict[str, Path]] = {group: {} for group in GROUPS}
        self._nodes: dict[tuple[str, str], Any] = {}
        for folder in dict.fromkeys([built_in_folder(), *self.user_folders]):
            if not folder.is_dir():
                raise ExperimentError(f"--config-dir {folder} is not a folder.")
            for group, files in self.files.items():
                for path in sorted((folder / group).glob("*.yaml")):
                    if files.setdefault(path.stem, path) != path:
                        raise ExperimentError(f"There is already a {group} named {path.stem!r}. Rename {path}.")

    def require(self, group: str, name: Any) -> None:
        if name not in self.files[group]:
            where = f" Your own goes in {group}/{name}.yaml under --config-dir." if self.user_folders else ""
            raise ExperimentError(f"Unknown {group} {name!r}. {suggest(name, self.files[group])}{where}")

    def compose(self, overrides: Sequence[str], name: str = "config") -> dict[str, Any]:
        folders = ",".join(QuotedString(f"file://{folder}", Quote.single).with_quotes() for folder in self.user_folders)
        try:
            with (
                warnings.catch_warnings(action="ignore"),
                initialize_config_dir(str(built_in_folder()), version_base="1.3"),
            ):
                config = compose(name, [f"hydra.searchpath=[{folders}]", *overrides])
                return OmegaConf.to_container(config, resolve=True, throw_on_missing=True)  # type: ignore[return-value]
        except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError) as error:
            cause = re.sub(
                r"\s+", " ", str(error.__cause__ or error).split("See https")[0].split("Config search path")[0]
            )
            raise ExperimentError(
                f"Cannot read the config: {cause.strip()} Write lists as 'grid.n=[100,1000]', and quote "
                "formulas twice: 'pair.a=\"y ~ x\"'."
            ) from None

    def node(self, group: str, choice: Any) -> Any:
        """The contents of a named choice. A node written in place is returned as it is."""
        if not isinstance(choice, str):
            return choice
        self.require(group, choice)
        if (group, choice) not in self._nodes:
            self._nodes[group, choice] = self.compose([], f"{group}/{choice}").get(group, {})
        return self._nodes[group, choice]

    def about(self, group: str, name: str) -> str:
        try:
            return " ".join(
                str(yaml.safe_load(self.files[group][name].read_text(encoding="utf-8-sig"))["about"]).split()
            )
        except (yaml.YAMLError, KeyError, TypeError, ValueError):
            return ""
