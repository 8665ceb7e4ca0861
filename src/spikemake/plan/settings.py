"""Every setting of a run, grouped by the stage whose key it enters."""

from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from spikemake.errors import UserError, nearest
from spikemake.plan.registry import MODELS, is_import_path


class Strict(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )

    @field_validator("*", mode="before")
    @classmethod
    def _is_no_stray_boolean(cls, value: Any, info: ValidationInfo) -> Any:
        """Pydantic would read `epochs: yes` as 1."""
        if isinstance(value, bool) and cls.model_fields[str(info.field_name)].annotation is not bool:
            raise ValueError("this is not a switch, so it takes no yes, no, true or false. Give it a value.")
        return value

    @classmethod
    def check(cls, values: Any, where: str) -> Any:
        """Validate `values`, or raise one short line for each mistake."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise UserError("\n".join(_explain(cls, where, e) for e in error.errors())) from None


def _explain(root: type[BaseModel], where: str, error: Any) -> str:
    place = ".".join(filter(None, [where, *map(str, error["loc"])]))
    if error["type"] == "extra_forbidden":
        schema = root.model_json_schema()
        keys = [
            key for part in (schema, *schema.get("$defs", {}).values()) for key in part.get("properties", ())
        ]
        wrong = error["loc"][-1]
        if wrong in keys or wrong in Settings.model_fields:
            return f"{place}: '{wrong}' does not belong at this level. See docs/config.md for the layout."
        return f"{place}: unknown key. {nearest(wrong, keys)}"
    if error["type"] == "literal_error":
        choices = error["ctx"]["expected"].split("'")[1::2]
        return f"{place}: unknown value {error['input']!r}. {nearest(error['input'], choices)}"
    if error["type"] == "value_error":
        return f"{place}: {error['ctx']['error']}"
    return f"{place}: {error['msg']}, not {error['input']!r}."


def one_of(*names: str, or_class: bool = False) -> AfterValidator:
    def check(value: str) -> str:
        if value in names or (or_class and is_import_path(value)):
            return value
        raise ValueError(f"unknown value {value!r}. {nearest(value, names)}")

    return AfterValidator(check)


class PrepareSettings(Strict):
    dataset: str = Field("shapes", description="A built-in data set, or one of your `datasets`")
    size: int | None = Field(
        None, ge=16, le=8192, description="Longest side at which the network sees an image; null keeps it"
    )
    stretch: bool = Field(False, description="Stretch images to a square of `size`, as the SFCNN paper does")
    limit: int | None = Field(None, ge=2, description="Use at most this many training and test images each")
    coco_classes: Literal["all", "voc"] = Field("all", description="COCO's 80 classes, or the 20 of VOC")


class SplitSettings(Strict):
    val_fraction: float = Field(0.1, gt=0, lt=1, description="Share of training images held out to validate")
    test_fraction: float = Field(
        0.2, gt=0, lt=1, description="Share held out to test, if the data has no test set"
    )
    split_seed: int = Field(0, ge=0, lt=2**32, description="Seed of those choices")
    split: Literal["group", "file"] = Field(
        "group",
        description="`file` is the leaf paper's naive split, which parts copies of one photo, and leaks",
    )
    resample: bool = Field(
        False, description="Over- and undersample the training side, so that every class comes equally often"
    )
    balance: float = Field(
        0.0,
        ge=0,
        le=1,
        description="Classes weigh in the loss by their training frequency to minus this power",
    )


class EncodeSettings(Strict):
    spike_seed: int = Field(0, ge=0, lt=2**32, description="Seed of an encoder's validation and test spikes")


class ModelSettings(Strict):
    model: Annotated[str, one_of(*MODELS, or_class=True)] = Field(
        "sfcnn", description="The network, or the import path of your own"
    )
    width: int = Field(
        64, ge=1, le=512, description="Scales every layer; for the U-Nets, the first one's channels"
    )
    T: int = Field(
        6, ge=1, le=256, description="Time steps; for count neurons, the most spikes of one neuron"
    )
    surrogate: Annotated[str, one_of("softsign", "sigmoid", "atan", or_class=True)] = Field(
        "softsign", description="`softsign`, `sigmoid`, `atan`, or an import path"
    )
    alpha: float | None = Field(None, gt=0, description="The surrogate's sharpness; null is SpikingJelly's")
    upsample: Literal["bilinear", "transposed"] = Field("bilinear", description="How the decoder enlarges")
    norm: Literal["batch", "none"] = Field("batch", description="Normalisation in the decoder")
    neuron: Annotated[str, one_of("if", "lif", or_class=True)] = Field(
        "if", description="`if`, `lif`, or an import path"
    )
    threshold: float = Field(1.0, gt=0, description="Potential at which a neuron fires")
    reset: Literal["hard", "soft"] = Field(
        "hard", description="After a spike: to 0, or down by the threshold"
    )
    tau: float = Field(2.0, gt=1, description="Membrane time constant in steps; `if` neurons have none")
    backbone: Literal["resnet18", "resnet50"] = Field("resnet18", description="A ResNet model's encoder")
    context: bool = Field(
        True,
        description="A ResNet's masks also read its deepest features directly, at each place and around it",
    )
    encoder: Literal["bernoulli", "threshold"] = Field(
        "bernoulli", description="How `deep_snn` turns pixels into spikes; `threshold` is its paper's vanilla"
    )
    gain: float = Field(
        1.0, gt=0, description="A Bernoulli pixel's chance to fire, relative to its intensity"
    )
    spread: float = Field(
        2.0, ge=0, description="The threshold encoder's range about the image's mean, in standard deviations"
    )
    gate: float = Field(1.0, gt=0, le=1, description="A hidden spike's chance to pass, in training")
    dropout: float = Field(0.0, ge=0, lt=1, description="Share of the last hidden units dropped in training")


class TrainSettings(Strict):
    seed: int = Field(0, ge=0, lt=2**32, description="Seed of the weights, batch order and augmentation")
    epochs: int = Field(30, ge=1, description="Each ends with a validation; the best epoch is kept")
    patience: int | None = Field(None, ge=1, description="Stop after so many epochs without a better one")
    val_limit: int | None = Field(None, ge=1, description="Validate on at most this many images")
    samples_per_epoch: int | None = Field(None, ge=1, description="null is one for each training image")
    batch_size: int = Field(8, ge=2, description="Samples in a step")
    crop: int | None = Field(None, ge=16, description="Side of a training patch; null is the whole image")
    optimizer: Literal["adam", "sgd", "muon"] = Field(
        "adam",
        description="`muon` takes Adam's `lr`, and learns in fewer steps",
    )
    lr: float = Field(2e-3, gt=0, description="The peak learning rate; it decays along a cosine")
    warmup: float = Field(0.05, ge=0, lt=1, description="Share of the steps over which the rate first rises")
    weight_decay: float = Field(0.0, ge=0, description="On kernels only; decoupled for Adam")
    loss: Literal["ce", "ce_dice", "bce"] = Field(
        "ce", description="Cross entropy, the same plus Dice, or the SFCNN paper's Eq. 5"
    )
    smoothing: float = Field(0.0, ge=0, lt=1, description="Label smoothing of the cross entropy")
    flip: bool = Field(True, description="Mirror half the samples")
    turns: bool = Field(False, description="Turn samples by right angles, which does not blur them")
    rotation: float = Field(0.0, ge=0, le=180, description="Largest random rotation, in degrees")
    zoom: float = Field(1.0, ge=1, le=8, description="Largest random enlargement or reduction")
    jitter: float = Field(0.0, ge=0, lt=1, description="Largest relative change of contrast and brightness")
    energy_weight: float = Field(0.0, ge=0, description="Weight of the network's activity in the loss")
    pretrained: str | None = Field(
        "hub", description="ImageNet weights: `hub`, a safetensors file in torchvision's naming, or null"
    )
    encoder_lr: float = Field(
        0.1, ge=0, description="The learning rate of a pretrained encoder's kernels, relative to `lr`"
    )
    distil: float = Field(
        0.0, ge=0, description="Weight in the loss of straying from the pretrained features"
    )


class MachineSettings(Strict):
    """How a run is carried out. These enter no key, so changing them reruns nothing."""

    threads: int = Field(1, ge=1, description="Cores for each training and evaluation job")
    device: Literal["auto", "cpu", "cuda"] = Field("auto", description="`auto` takes a GPU if there is one")
    checkpoint_seconds: float = Field(30.0, ge=0, description="Time between checkpoints")


class Settings(MachineSettings, TrainSettings, ModelSettings, EncodeSettings, SplitSettings, PrepareSettings):
    """One point of a grid."""


# Settings that only count for the models or data sets whose registry entry lists them.
OPTIONAL = frozenset(
    {
        *ModelSettings.model_fields,
        "energy_weight",
        "pretrained",
        "encoder_lr",
        "distil",
        "coco_classes",
        "spike_seed",
    }
    - {"model"}
)
