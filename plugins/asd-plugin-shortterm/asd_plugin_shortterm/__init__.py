"""The 38 short-term features: table 1 of Ahmed, Nguyen and Courville, DCASE 2020."""

import numpy as np
from pydantic import Field

import asd_host
from asd_host import Array

CONTRACT = 1


class ShortTerm(asd_host.Extractor):
    """pyAudioAnalysis's 34 features, and each window's mean, maximum, minimum and variance."""

    class Options(asd_host.Options):
        window: int = Field(511, ge=198, le=65536, description="Samples in a frame.")
        step: int = Field(511, ge=1, description="Samples from one frame to the next.")

    options: Options

    def extract(self, samples: Array, rate: int) -> Array:
        """float32 ``(frames, 38)``. Sound shorter than a window is repeated to fill one."""
        from asd_plugin_shortterm.features import short_term_features
        from asd_plugin_shortterm.tables import tables_for

        window, step = self.options.window, self.options.step
        if len(samples) < window:
            samples = np.resize(samples, window)
        return short_term_features(samples, tables_for(rate, window), window=window, step=step)


@asd_host.hookimpl
def asd_extractors() -> list[type[asd_host.Extractor]]:
    return [ShortTerm]
