"""Runs in Weblate's environment, as its user would: `weblate_user.py URL FOLDER`. Prints the translations."""

import json
import os
import sys
from pathlib import Path

url, folder = sys.argv[1], Path(sys.argv[2])
(folder / "own_settings.py").write_text(
    f"""
from weblate.settings_example import *
DATA_DIR, SITE_DOMAIN, SECRET_KEY, ENABLE_AVATARS = "{folder}/data", "testserver", "only for this test", False
CACHE_DIR = DATA_DIR + "/cache"
STATIC_ROOT = CACHE_DIR + "/static"
STORAGES["staticfiles"] = {{"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"}}
DATABASES["default"].update(NAME="postgres", USER="postgres", HOST="{folder}/postgres")
CACHES["default"]["LOCATION"], CACHES["avatar"]["LOCATION"] = "unix://{folder}/redis?db=1", CACHE_DIR + "/avatar"
CELERY_TASK_ALWAYS_EAGER = CELERY_TASK_EAGER_PROPAGATES = True
CELERY_BROKER_URL, CELERY_RESULT_BACKEND = "memory://", None
EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
ALLOWED_MACHINERY_DOMAINS = ["127.0.0.1"]
"""
)
sys.path.insert(0, str(folder))
os.environ["DJANGO_SETTINGS_MODULE"] = "own_settings"


def main():
    from django.core.files.uploadedfile import SimpleUploadedFile
    from django.core.management import call_command
    from django.test import Client
    from weblate.auth.models import User

    call_command("migrate", verbosity=0, skip_checks=True)
    user = User.objects.create(username="admin", email="admin@example.org", full_name="Admin", is_superuser=True)
    client = Client(headers={"Authorization": f"Token {user.auth_token.key}"})
    client.force_login(user)

    def post(path, status, **fields):
        answer = client.post(path, fields)
        form = getattr(answer, "context", None) and answer.context.get("form")
        assert answer.status_code == status, (path, answer.status_code, form.errors if form else answer.content[:2000])

    def component(name, strings, **fields):
        file = SimpleUploadedFile(f"{name}.json", json.dumps(strings).encode())
        post("/api/projects/app/components/", 201, name=name, slug=name, file_format="json", docfile=file, **fields)

    def units(name):
        return client.get(f"/api/translations/app/{name}/fr/units/").json()["results"]

    post("/api/projects/", 201, name="App", slug="app", web="https://example.org/")
    component("web", {"plain": "red cat sees two blue fish", "term": "red dog sees two blue fish"}, new_lang="add")
    post("/api/components/app/web/translations/", 201, language_code="fr")
    component("terms", {"dog": "dog"}, new_lang="add", is_glossary=True)
    term = json.dumps({"target": ["Katzeé"], "state": 20})
    assert client.patch(f"/api/units/{units('terms')[0]['id']}/", term, "application/json").status_code == 200
    post("/machinery/app/libretranslate/", 302, url=url, key="", source_language="auto")
    post("/machinery/app/deepl/", 302, url=url, key="any", formality="default", source_language="auto")
    how = {"mode": "translate", "q": "state:empty", "auto_source": "mt", "engines": ["deepl"], "threshold": 80}
    post("/api/translations/app/web/fr/autotranslate/", 200, **how)
    print(json.dumps({each["context"]: each["target"][0] for each in units("web")}))


if __name__ == "__main__":
    import django
    from django.test.utils import setup_test_environment

    django.setup()
    setup_test_environment()
    main()
