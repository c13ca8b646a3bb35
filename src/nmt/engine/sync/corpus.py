"""An app's repository as a corpus: what people wrote or changed there, and never a machine's unreviewed text."""

from nmt.engine.formats.base.pairs import Pair, Pairs
from nmt.engine.formats.base.request import Format, Request
from nmt.engine.formats.base.trust import approved
from nmt.engine.formats.base.unpack import CorpusFile
from nmt.engine.sync.repository import Repository
from nmt.engine.sync.reviews import reviewed
from nmt.engine.sync.settings import SETTINGS
from nmt.engine.text.languages import closest
from nmt.system.errors import blaming


def read_repository(file: CorpusFile, request: Request) -> Pairs:
    with blaming(file.name):
        repository = Repository(file.path.resolve())
        own = repository.settings.source_lang
        request.seen_languages.update([own, *repository.settings.target_langs])
        wanted = request.target_lang if request.fits(own, request.source_lang) else request.source_lang
        for language in closest(repository.settings.target_langs, wanted, request.min_match)[:1]:
            for unit in reviewed(repository, language, list(map(repository.open, repository.jobs(language)))):
                yield from request.oriented(Pair.of(unit), (own, language))


FORMATS = (Format("repository", read_repository, names=(SETTINGS,), states_languages=True, trust=approved),)
