"""Projects with several directions, on the made-up language and its relatives."""

from projects import TOY_SETTINGS, Project, stages_run, toy_pairs

ENDINGS = {"de": "", "fr": "é", "es": "o", "cs": "ý"}
SETTINGS = TOY_SETTINGS | {"cluster.workers": "auto", "train.max_steps": 150}


def pairs_in(language, count=2000, seed=0):
    ending = ENDINGS[language]
    return [(source, f"{ending} ".join(target.split()) + ending) for source, target in toy_pairs(count, seed)]


def write_corpus(project, language, count=2000, seed=0):
    (project.root / "corpus").mkdir(parents=True, exist_ok=True)
    project.write_pairs(f"corpus/toy.{language}.tsv", pairs_in(language, count, seed))


def directions_run(output, stage=""):
    return {name.partition("@")[2] for name in stages_run(output) if "@" in name and name.startswith(stage)}


def make(root, targets, *options):
    project = Project(root)
    for language in targets:
        write_corpus(project, language)
    settings = [f"-S{key}={str(value).replace('False', 'false')}" for key, value in SETTINGS.items()]
    languages = "--source-lang", "en", "--target-lang", ",".join(targets)
    project.run("nmt", "init", ".", *languages, "--train", "corpus", *settings, *options)
    return project
