# The register of public names. Type checkers read it, and so does `__init__.py`.

from . import interop as interop
from . import limits as limits
from . import strategies as strategies
from . import testing as testing
from .algebra.exact.symbolic import z as z
from .certificates.certify import Certificate as Certificate
from .certificates.certify import certify as certify
from .certificates.checker.recheck import recheck as recheck
from .discovery.comparison import compare as compare
from .discovery.reconstruct import reconstruct as reconstruct
from .discovery.result import Reconstruction as Reconstruction
from .discovery.sweeps.sweep import sweep as sweep
from .errors import Error as Error
from .errors import InputError as InputError
from .errors import LimitError as LimitError
from .errors import ModelError as ModelError
from .errors import UndecidedError as UndecidedError
from .measures.measure import measure as measure
from .measures.result import Measure as Measure
from .model.files import examples as examples
from .model.files import load as load
from .model.files import save as save
from .model.ldim import LDIM as LDIM
from .model.representations import Representation as Representation
from .model.representations import representations as representations
from .oracle.queries import separated as separated
from .oracle.queries import strictly_causal as strictly_causal
from .oracle.verdict import Verdict as Verdict
from .sampled.inference.ftest import f_test as f_test
from .sampled.inference.infer import infer as infer
from .sampled.preparation.stationarity import NonStationaryWarning as NonStationaryWarning
from .sampled.reading.files import read_data as read_data
from .sampled.series import Series as Series
from .sampled.simulation.simulator import Simulator as Simulator
from .sampled.simulation.simulator import simulate as simulate
from .spectral.factor import factor as factor
from .spectral.grid.spectrum import Spectrum as Spectrum
from .spectral.wiener import WienerFilter as WienerFilter
from .spectral.wiener import wiener as wiener
from .studies.calibration.calibrate import calibrate as calibrate
from .studies.calibration.finitelag import FiniteLag as FiniteLag
from .studies.roc.experiment import roc as roc
from .studies.theorems.campaign import campaign as campaign
from .studies.theorems.verify import verify as verify

__version__: str
