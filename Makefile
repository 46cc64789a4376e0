# `make demo` and `make test` set up a virtual environment first, and again when the pins change.
# A sourced ROS 2 is used as it is; without one, ROS 2 comes from PyPI where it has wheels.

PYTHON ?= python3
ifdef ROS_DISTRO
VENV ?= .venv-$(ROS_DISTRO)
# The distribution's messages are built against the system's numpy, so that one is kept.
VENV_OPTIONS := --system-site-packages
PINS := numpy==$(shell $(PYTHON) -c "import numpy; print(numpy.__version__)")
EXTRAS := test
else
VENV ?= .venv
PINS := --constraint constraints.txt
EXTRAS := ros,test
endif
RUN := $(VENV)/bin/python

# Discovery stays on this machine, so that neither target can drive a neighbour's robot.
export ROS_AUTOMATIC_DISCOVERY_RANGE := LOCALHOST
export ROS_STATIC_PEERS :=
export ROS_DISCOVERY_SERVER :=
ifeq ($(ROS_DISTRO),humble)
export ROS_LOCALHOST_ONLY := 1
endif

DEMO_STEPS ?= 6000
DEMO_SPEED ?= 15
DEMO_DOMAIN ?= 87
DEMO_RULES := runs/demo-$(shell date +%Y%m%d-%H%M%S).json

.PHONY: demo test test-gazebo lint setup

setup: $(VENV)/.installed

$(VENV)/.installed: setup.py constraints.txt
	$(PYTHON) -m venv $(VENV_OPTIONS) $(VENV)
	$(RUN) -m pip install -qq --upgrade "pip>=23"
	$(RUN) -m pip install -qq $(PINS) --editable ".[$(EXTRAS)]"
	touch $@

demo: setup
	@if $(RUN) -c "import rclpy" 2>/dev/null; then \
	  echo "Watch it learn on the live page, whose address the inspector logs below."; \
	  ROS_DOMAIN_ID=$(DEMO_DOMAIN) $(RUN) -m dfql_ros up wall_following \
	    speed:=$(DEMO_SPEED) steps:=$(DEMO_STEPS) rules:=$(DEMO_RULES); \
	else \
	  echo "Running without ROS 2: none is sourced, and PyPI has it for x86-64 Linux only."; \
	  $(RUN) -m dfql_ros train wall_following --steps $(DEMO_STEPS) --out $(DEMO_RULES); \
	fi
	@echo; echo "The learned rules, which are the whole controller:"
	@$(RUN) -m dfql_ros rules $(DEMO_RULES)
	@echo; echo "To edit them: $(VENV)/bin/dfql rules $(DEMO_RULES) > mine.rules"

test: setup
	$(RUN) -m pytest --numprocesses 2 $(PYTEST_OPTIONS)

# Gazebo comes from conda-forge, 3 GB of it. Its discovery is multicast, so the test runs in a
# network namespace that has only loopback.
GAZEBO ?= .venv-gazebo
IN_GAZEBO := micromamba run --prefix $(abspath $(GAZEBO))

$(GAZEBO)/.installed: setup.py constraints.txt
	test -d $(GAZEBO)/conda-meta || micromamba create --yes --quiet --prefix $(abspath $(GAZEBO)) \
	  --channel conda-forge python=3.11 pip gz-sim=10 gz-transport-python gz-msgs-python \
	  gz-math-python sdformat-python
	$(IN_GAZEBO) python -m pip install -qq --constraint constraints.txt --editable ".[ros,test]"
	touch $@

test-gazebo: $(GAZEBO)/.installed
	GZ_IP=127.0.0.1 unshare --map-root-user --net sh -c 'ip link set lo up && $(IN_GAZEBO) \
	  python -m pytest --capture=no test/gazebo/learn_in_gazebo.py $(PYTEST_OPTIONS)'

lint: setup
	$(RUN) -m pip install -qq $(PINS) --editable ".[gym,lint]"
	$(RUN) -m ruff check .
	$(RUN) -m ruff format --check .
	$(RUN) -m mypy
	$(VENV)/bin/lint-imports
