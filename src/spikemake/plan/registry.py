"""The models, data sets and notebooks that spikemake knows, as plain data."""

import re
from dataclasses import dataclass
from typing import Any


def is_import_path(name: object) -> bool:
    return isinstance(name, str) and re.fullmatch(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)+", name) is not None


@dataclass(frozen=True)
class Model:
    path: str
    axes: tuple[str, ...]  # the optional settings that it uses
    twin: str | None = None  # the ANN of the same shape
    tasks: tuple[str, ...] = ("segmentation",)
    signed_input: bool = False  # pixels in [-1, 1], and not standardised


_DECODER = ("width", "upsample", "norm")
_NEURON = ("T", "surrogate", "alpha", "neuron", "threshold", "reset", "tau")
_COUNTING = ("width", "energy_weight")
_BOTH = ("segmentation", "classification")
_RESNET = ("width", "backbone", "context", "pretrained", "encoder_lr", "distil", "energy_weight")
_LEAF: dict[str, Any] = {"tasks": _BOTH[1:], "signed_input": True}
_RATE = ("T", "encoder", "gain", "spread", "spike_seed", "threshold", "gate")

MODELS = {
    "sfcnn": Model("spikemake.models.sfcnn.SFCNN", (*_DECODER, *_NEURON), twin="unet"),
    "unet": Model("spikemake.models.unet.UNet", _DECODER),
    "spiking_unet": Model("spikemake.models.spiking_unet.SpikingUNet", (*_COUNTING, "T"), twin="relu_unet"),
    "relu_unet": Model("spikemake.models.spiking_unet.SpikingUNet", _COUNTING),
    "spiking_resnet": Model(
        "spikemake.models.spiking_resnet.SpikingResNet", (*_RESNET, "T"), "relu_resnet", _BOTH
    ),
    "relu_resnet": Model("spikemake.models.spiking_resnet.SpikingResNet", _RESNET, tasks=_BOTH),
    "spiking_cnn": Model("spikemake.models.spiking_cnn.SpikingCNN", (*_COUNTING, "T"), "relu_cnn", _BOTH[1:]),
    "relu_cnn": Model("spikemake.models.spiking_cnn.SpikingCNN", _COUNTING, tasks=_BOTH[1:]),
    "deep_snn": Model("spikemake.models.deep_snn.DeepSNN", ("width", "dropout", *_RATE), "deep_ann", **_LEAF),
    "deep_ann": Model("spikemake.models.deep_snn.DeepANN", ("width", "dropout"), **_LEAF),
    "simple_cnn": Model("spikemake.models.simple_cnn.SimpleCNN", ("width", "dropout"), **_LEAF),
    "simple_fcnn": Model("spikemake.models.simple_fcnn.SimpleFCNN", ("width", "dropout"), **_LEAF),
}

HUB_WEIGHTS = {"resnet18": "timm/resnet18.a1_in1k", "resnet50": "timm/resnet50.a1_in1k"}


@dataclass(frozen=True)
class Download:
    file: str
    urls: tuple[str, ...]  # mirrors, tried in order
    checksum: str | None = None


@dataclass(frozen=True)
class Dataset:
    title: str
    reader: str | None  # a module with `read(raw, **axes) -> Catalogue`; None if it holds no images
    credit: str
    official_images: int | None = None
    downloads: tuple[Download, ...] = ()
    by_hand: str | None = None  # how to obtain it, if it cannot be downloaded
    axes: tuple[str, ...] = ()
    task: str = "segmentation"
    own: bool = False
    also_in: tuple[str, str] | None = None  # another data set's folder, if a name in it matches this pattern

    @property
    def generated(self) -> bool:
        return not (self.downloads or self.by_hand or self.own)


def _coco(folder: str, file: str, sha256: str) -> Download:
    return Download(file, (f"http://images.cocodataset.org/{folder}/{file}",), sha256)


def _uci(table: str, sha256: str) -> Download:
    file = f"{table}/{table}.data"
    return Download(file, (f"https://archive.ics.uci.edu/ml/machine-learning-databases/{file}",), sha256)


_PLANTVILLAGE_CREDIT = (
    "Hughes and Salathé (2015) and the experts who labelled it; attribution and share-alike."
)

DATASETS = {
    "shapes": Dataset("Shapes", "spikemake.data.readers.shapes", "Drawn by spikemake from a fixed seed."),
    "voc2012": Dataset(
        "VOC2012",
        "spikemake.data.readers.voc2012",
        "The PASCAL VOC challenge (Everingham et al.) and its annotators; images under Flickr's terms.",
        official_images=2913,
        downloads=(
            Download(
                "VOCtrainval_11-May-2012.tar",
                tuple(
                    f"{host}/pascal/VOC/voc2012/VOCtrainval_11-May-2012.tar"
                    for host in ("https://thor.robots.ox.ac.uk", "http://host.robots.ox.ac.uk")
                ),
                "e14f763270cf193d0b5f74b169f44157a4b0c6efa708f4dd0ff78ee691763bcb",
            ),
        ),
    ),
    "coco2017": Dataset(
        "COCO2017",
        "spikemake.data.readers.coco2017",
        "The COCO Consortium (Lin et al., 2014); annotations CC BY 4.0, images under Flickr's terms.",
        official_images=123_287,
        downloads=(
            _coco(
                "zips", "train2017.zip", "69a8bb58ea5f8f99d24875f21416de2e9ded3178e903f1f7603e283b9e06d929"
            ),
            _coco("zips", "val2017.zip", "4f7e2ccb2866ec5041993c9cf2a952bbed69647b115d0f74da7ce8f4bef82f05"),
            _coco(
                "annotations",
                "annotations_trainval2017.zip",
                "113a836d90195ee1f884e704da6304dfaaecff1f023f49b6ca93c4aaae470268",
            ),
        ),
        axes=("coco_classes",),
    ),
    "chase_db1": Dataset(
        "CHASE_DB1",
        "spikemake.data.readers.chase_db1",
        "Fraz et al. (2012), Kingston University and St George's, University of London; CC BY 4.0.",
        official_images=28,
        downloads=(
            Download(
                "CHASEDB1.zip",
                (
                    "https://researchdata.kingston.ac.uk/96/1/CHASEDB1.zip",
                    "https://staffnet.kingston.ac.uk/~ku15565/CHASE_DB1/assets/CHASEDB1.zip",
                ),
            ),
        ),
    ),
    "drive": Dataset(
        "DRIVE",
        "spikemake.data.readers.drive",
        "Staal et al. (2004) and its observers; may not be passed on.",
        official_images=40,
        by_hand="register at https://drive.grand-challenge.org and download training.zip and test.zip",
    ),
    "cityscapes": Dataset(
        "Cityscapes",
        "spikemake.data.readers.cityscapes",
        "Cordts et al. (2016) and its annotators; may not be passed on.",
        official_images=3475,
        by_hand="register at https://www.cityscapes-dataset.com and download "
        "leftImg8bit_trainvaltest.zip and gtFine_trainvaltest.zip",
    ),
    "leaves": Dataset(
        "Drawn leaves",
        "spikemake.data.readers.leaves",
        "Drawn by spikemake from a fixed seed.",
        task="classification",
    ),
    "plantvillage": Dataset(
        "PlantVillage",
        "spikemake.data.readers.plantvillage",
        _PLANTVILLAGE_CREDIT,
        official_images=54_305,
        downloads=(
            Download(
                "PlantVillage-Dataset.zip",
                ("https://github.com/spMohanty/PlantVillage-Dataset/archive/refs/heads/master.zip",),
            ),
        ),
        task="classification",
    ),
    "plantvillage_kaggle": Dataset(
        "PlantVillage, Kaggle's copy",
        "spikemake.data.readers.plantvillage_kaggle",
        f"{_PLANTVILLAGE_CREDIT} Augmented on Kaggle by vipoooool.",
        official_images=87_867,
        downloads=(
            Download(
                "new-plant-diseases-dataset.zip",
                ("https://www.kaggle.com/api/v1/datasets/download/vipoooool/new-plant-diseases-dataset",),
            ),
        ),
        task="classification",
        also_in=("plantvillage", r"(?i)kaggle|augmented|archive|new.plant|^train$"),
    ),
    "uci": Dataset(
        "UCI tables",
        None,
        "The UCI Machine Learning Repository and the makers of each table; CC BY 4.0.",
        downloads=(
            _uci("iris", "6f608b71a7317216319b4d27b4d9bc84e6abd734eda7872b71a458569e2656c0"),
            _uci(
                "breast-cancer-wisconsin", "402c585309c399237740f635ef9919dc512cca12cbeb20de5e563a4593f22b64"
            ),
            _uci("glass", "dd67373f4baf2807345df02cbfef2093d342e61ad0d82a4fb79af43ef8ce449d"),
            _uci("ionosphere", "46d52186b84e20be52918adb93e8fb9926b34795ff7504c24350ae0616a04bbd"),
            _uci("wine", "6be6b1203f3d51df0b553a70e57b8a723cd405683958204f96d23d7cd6aea659"),
        ),
    ),
}

# A study's report has a section for each notebook that names one of its models; the overview comes first.
NOTEBOOKS = {
    "sfcnn": ("sfcnn",),
    "leaf": ("deep_snn",),
    "fully_spiking": ("spiking_unet", "spiking_resnet", "spiking_cnn"),
    "mpslr": ("mpslr",),
}
