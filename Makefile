# Needs only Python 3.11+ and make; `make oldest` and `make newest` also a C compiler, and Python 3.10 or 3.14.
# Everything is installed under .venv* in this folder.
PYTHON ?= python3
# The Python of a version: the one that .ci/run has installed, or else pyenv's or the one on PATH.
python = $(or $(wildcard $(CURDIR)/.venv-python$1/bin/python$1), \
	$(shell PYENV_VERSION=$1 python$1 -c 'import sys; print(sys.executable)'), \
	$(error Python $1 is needed))
OLDEST_PYTHON ?= $(call python,3.10)
NEWEST_PYTHON ?= $(call python,3.14)
SALTS ?= 3006 3007 3008
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet
ENVS := .venv/installed .venv-openstack/installed
PARALLEL := -n 3 --dist loadgroup
TOOLS := .venv-tools/bin
ON_THE_SITE := README.md CHANGELOG.md CONTRIBUTING.md LICENSE pillar.example docs examples
QUICK := -n auto --dist worksteal -m "not slow"

.PHONY: quick test lint demo sandbox matrix oldest newest sweep bench reference docs dist hooks cloud-init clean
.PRECIOUS: .venv-salt%/installed

test: lint $(ENVS) .venv-bare/installed
	$(BIN)/pytest $(PARALLEL)

quick: lint
	$(BIN)/pytest $(QUICK)

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	PYTHONPATH=_utils $(BIN)/lint-imports --no-logo
	$(BIN)/mypy

demo: $(ENVS)
	@$(BIN)/python -m sandbox.demo

sandbox: $(ENVS)
	@$(BIN)/python -m sandbox

# The tests that start real Salt processes, on each of SALTS.
matrix: $(ENVS) $(SALTS:%=.venv-salt%/installed)
	set -e; for salt in $(SALTS); do \
		SALTINFRA_SALT_BIN=$(CURDIR)/.venv-salt$$salt/bin $(BIN)/pytest $(PARALLEL) -m real_salt; \
	done

# The tests on the simulators and those that start real Salt, on Python 3.10, Salt 3006 and each library's floor.
oldest: $(ENVS) .venv-oldest/installed .venv-packaged/installed
	.venv-oldest/bin/pytest $(PARALLEL) --oldest

# The quick tests, on the Python that Salt 3008 ships with.
newest: .venv-newest/installed
	.venv-newest/bin/pytest $(QUICK)

sweep: $(ENVS)
	$(BIN)/pytest -n 3 tests/sweep --whole-sweep --timeout 0 -rP --show-capture=stdout

bench: $(ENVS) $(patsubst --%,.venv-%/installed,$(filter --ansible --opentofu,$(ARGS)))
	$(BIN)/python -m benchmarks $(ARGS)

reference: .venv/installed
	PYTHONPATH=_utils $(BIN)/python -m docs.generate

# The manual as a site, in .site/html. A broken link or anchor fails it.
docs: .venv-tools/installed
	mkdir -p .site/source && ln -sf $(addprefix ../../,$(ON_THE_SITE)) .site/source/
	NO_MKDOCS_2_WARNING=1 $(TOOLS)/mkdocs build

# The sdist, and a wheel built from it.
dist: .venv-tools/installed
	rm -rf dist
	$(BIN)/uv build --quiet --python $(BIN)/python
	@rm -rf *.egg-info
	$(TOOLS)/twine check --strict dist/*

hooks: .venv-tools/installed
	$(TOOLS)/pre-commit install

clean:
	rm -rf .venv .venv-* .sandbox .site dist

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/installed: setup.cfg | $(BIN)/uv
	@echo "Installing Salt and the tools; the first time takes a few minutes."
	$(INSTALL) --python .venv --all-extras -r setup.cfg "salt>=3008,<3009"
	@rm -rf *.egg-info
	touch $@

.venv-newest/installed: setup.cfg | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python "$(NEWEST_PYTHON)" $(@D)
	$(INSTALL) --python $(@D) --all-extras -r setup.cfg "salt>=3008,<3009"
	@rm -rf *.egg-info
	touch $@

.venv-openstack/installed: sandbox/openstack/requirements.txt | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(@D)
	$(INSTALL) --python $(@D) -r $<
	touch $@

# What the README asks a user to have, without the suite or its extras: for the tests of each way to install.
.venv-bare/installed: .venv/installed
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(@D)
	$(INSTALL) --python $(@D) -r setup.cfg gitpython "salt>=3008,<3009"
	@rm -rf *.egg-info
	touch $@

.venv-salt%/installed: setup.cfg | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(@D)
	$(INSTALL) --python $(@D) --extra openstack --extra aws -r setup.cfg "salt==$*.*"
	@rm -rf *.egg-info
	touch $@

# Some of Salt's libraries have no wheel, and take minutes to optimise.
.venv-oldest/installed .venv-packaged/installed .venv-newest/installed: export CFLAGS = -O0

# The floors override what Salt and the test tools ask for. The oldest requests needs an older charset-normalizer.
.venv-oldest/installed: setup.cfg tests/packaged_salt.txt | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python "$(OLDEST_PYTHON)" $(@D)
	$(BIN)/uv pip compile --quiet --python $(@D) --resolution lowest-direct --no-deps \
		--extra openstack --extra certificates --extra aws setup.cfg > $(@D)/floors.txt
	grep -v ^charset-normalizer== tests/packaged_salt.txt > $(@D)/salt.txt
	$(INSTALL) --python $(@D) --override $(@D)/floors.txt --extra openstack --extra aws --extra test \
		-r setup.cfg -r $(@D)/salt.txt
	@rm -rf *.egg-info
	touch $@

# What Salt's own package holds, and wheels in place of an index: the newest, and those that fit Salt's pins.
.venv-packaged/installed: setup.cfg tests/packaged_salt.txt | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python "$(OLDEST_PYTHON)" $(@D)
	$(INSTALL) --python $(@D) -r tests/packaged_salt.txt pip "setuptools<80"
	set -e; for pins in /dev/null tests/packaged_salt.txt; do \
		$(BIN)/uv pip compile --quiet --python $(@D) --extra openstack --extra aws -c $$pins setup.cfg > $(@D)/wheels.txt; \
		$(@D)/bin/pip download --quiet --no-deps --dest $(@D)/wheels -r $(@D)/wheels.txt setuptools; \
	done
	@rm -rf *.egg-info
	touch $@

# cloud-init is not on PyPI. Debian's packages are unpacked, not installed, so nothing of it can run at boot.
.venv-cloud-init/installed:
	rm -rf $(@D) && mkdir $(@D)
	cd $(@D) && apt-get download -q -o Acquire::Retries=3 \
		cloud-init python3-configobj python3-json-pointer python3-jsonpatch python3-six
	set -e; for package in $(@D)/*.deb; do dpkg-deb --extract $$package $(@D); done
	touch $@

cloud-init: .venv-cloud-init/installed

# Apart from .venv, so that their libraries need not agree with Salt's.
.venv-tools/installed: Makefile | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(@D)
	$(INSTALL) --python $(@D) "mkdocs==1.6.*" "mkdocs-material==9.*" pre-commit twine
	touch $@

.venv-ansible/installed: | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(@D)
	$(BIN)/uv pip install --quiet --python $(@D) ansible boto3 "openstacksdk<4.8"
	touch $@

.venv-opentofu/installed:
	micromamba create --quiet --yes --prefix $(CURDIR)/$(@D) --override-channels -c conda-forge \
		opentofu=1 terraform-provider-aws=6
	touch $@
