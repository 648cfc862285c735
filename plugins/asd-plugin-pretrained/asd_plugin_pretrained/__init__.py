"""Features from a frozen audio encoder in Hugging Face's format."""

from asd_host import Extractor, hookimpl
from asd_plugin_pretrained.extractor import Pretrained

CONTRACT = 1

__all__ = ["Pretrained"]


@hookimpl
def asd_extractors() -> list[type[Extractor]]:
    return [Pretrained]
