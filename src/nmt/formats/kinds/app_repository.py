"""An app's repository as a corpus: what people wrote or changed there, and never a machine's unreviewed text."""

from nmt.formats.pairs import Pair, Pairs
from nmt.formats.request import Format, Request
from nmt.formats.trust import approved
from nmt.formats.unpack import CorpusFile
from nmt.system.errors import blaming
from nmt.text.languages import closest

SETTINGS = "translate.yaml"


def read_repository(file: CorpusFile, request: Request) -> Pairs:
    from nmt.formats.repository.files import Repository  # which needs the list of formats

    with blaming(file.name):
        repository = Repository(file.path.resolve())
        own = repository.settings.source_lang
        request.seen_languages.update([own, *repository.settings.target_langs])
        wanted = request.target_lang if request.fits(own, request.source_lang) else request.source_lang
        for language in closest(repository.settings.target_langs, wanted, request.min_match)[:1]:
            for job in [*repository.orphans(language), *repository.jobs(language)]:
                for unit in repository.open(job).reviewed():
                    yield from request.oriented(Pair.of(unit), (own, language))


FORMATS = (Format("repository", read_repository, names=(SETTINGS,), states_languages=True, trust=approved),)
