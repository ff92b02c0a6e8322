"""Write the generated pages: .venv/bin/python -m scripts.reference"""

from scripts.reference import FOLDER, PAGES, page_text

for name in PAGES:
    (FOLDER / name).write_text(page_text(name), "utf-8")
