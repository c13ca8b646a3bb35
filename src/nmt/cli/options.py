"""Checking command-line values by the rules of params.yaml."""

import argparse


def language(code: str) -> str:
    from nmt.params.data import check_language

    try:
        return check_language(code)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
