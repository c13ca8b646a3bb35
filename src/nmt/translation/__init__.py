"""Translating with CTranslate2, and scoring with sacreBLEU."""
