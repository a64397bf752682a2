# /// script
# dependencies = ["torch==2.3.1", "tiatoolbox==1.6.0", "openslide-bin", "numcodecs<0.16"]
#
# [tool.crosswire]
# summary = "TIAToolbox extracts features on every device"
# env.NO_ALBUMENTATIONS_UPDATE = "1"
# ///
"""TIAToolbox's feature extractor, as in report 000: it compiles its model, then wraps it."""

import pathlib
import tempfile

import numpy
from PIL import Image
from tiatoolbox.models import DeepFeatureExtractor, IOSegmentorConfig
from tiatoolbox.models.architecture.vanilla import TimmBackbone

with tempfile.TemporaryDirectory() as name:
    folder = pathlib.Path(name)
    pixels = numpy.random.default_rng(0).integers(0, 255, (128, 128, 3), dtype=numpy.uint8)
    Image.fromarray(pixels).save(folder / "tile.png")
    resolutions = [{"units": "baseline", "resolution": 1.0}]
    shapes = dict.fromkeys(("patch_input_shape", "patch_output_shape", "stride_shape"), (64, 64))
    config = IOSegmentorConfig(resolutions, resolutions, **shapes)
    extractor = DeepFeatureExtractor(
        batch_size=4, model=TimmBackbone("efficientnet_b0", pretrained=False), num_loader_workers=1
    )
    extractor.predict(
        [folder / "tile.png"],
        mode="tile",
        ioconfig=config,
        device="cuda",
        crash_on_exception=True,
        save_dir=folder / "features",
    )
