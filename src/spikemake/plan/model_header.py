"""What a model file says about itself, read without torch."""

import json
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from spikemake.errors import UserError

FORMAT_VERSION = 2


def read_header(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise UserError(f"There is no model file {path}. Name a model.safetensors that spikemake trained.")
    try:
        with safe_open(path, "numpy") as file:
            header = {name: json.loads(value) for name, value in (file.metadata() or {}).items()}
        version = header["format_version"]
    except (SafetensorError, KeyError, ValueError):
        raise UserError(
            f"{path} is not a whole spikemake model. Name a model.safetensors that it trained."
        ) from None
    if version > FORMAT_VERSION:
        raise UserError(f"{path} was saved by a newer spikemake (format {version}). Upgrade to open it.")
    if version == 1 and header["architecture"]["model"] in ("spiking_resnet", "relu_resnet"):
        header["architecture"]["context"] = False  # format 2 added that read-out
    return header
