"""The recipes, as an editor checks them against the types that come with them."""

import json
import os
import subprocess


def test_each_recipe_fits_the_types(tmp_path):
    (tmp_path / "landfall.toml").touch()
    for line in subprocess.check_output(["landfall", "recipe", "--json"], cwd=tmp_path).splitlines():
        subprocess.run(["landfall", "recipe", json.loads(line)["name"]], cwd=tmp_path, check=True)
    recipes = sorted(tmp_path.glob("transforms/*.js"))
    assert recipes
    options = ["--noEmit", "--allowJs", "--strict", "--target", "es2022", "--moduleResolution", "node"]
    tsc = ["node", f"{os.environ['NODE_PACKAGES']}/typescript/bin/tsc"]
    subprocess.run([*tsc, *options, *recipes], cwd=tmp_path, check=True)
