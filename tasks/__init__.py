"""One module for each stage of dvc.yaml, each with a function `run(project, params)`, and the Prefect task."""

# A stage's number is raised when its output changes for the same input. Other changes of code rerun nothing.
VERSIONS = {
    "download": 3,
    "synthesize": 1,
    "clean": 2,
    "shuffle": 1,
    "tokenize": 1,
    "train": 1,
    "select": 2,
    "evaluate": 1,
    "report": 1,
}
