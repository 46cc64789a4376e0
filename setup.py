from pathlib import Path

from setuptools import find_packages, setup

NAME = "dfql_ros"
NODES = [
    "external_bridge",
    "inspector",
    "khepera_bridge",
    "learner",
    "sim_bridge",
    "webots_bridge",
]
ROS_WHEELS = [
    "ros-rclpy",
    "ros-rmw-fastrtps-cpp",
    "ros-diagnostic-msgs",
    "ros-geometry-msgs",
    "ros-nav-msgs",
    "ros-sensor-msgs",
    "ros-std-srvs",
    "ros-visualization-msgs",
]
WHERE_WHEELS_EXIST = "sys_platform == 'linux' and platform_machine == 'x86_64'"

shared_files = [
    (f"share/{NAME}/{path.parent.as_posix()}", [path.as_posix()])
    for path in sorted([*Path("config").rglob("*.*"), *Path("launch").glob("*.py")])
]

setup(
    name=NAME,
    version="0.1.0",
    description="A small robot learns to drive in minutes, as fuzzy rules that a person can read",
    maintainer="The dfql_ros maintainers",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={NAME: ["py.typed", "inspection/assets/*", "firmware/assets/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        *shared_files,
    ],
    install_requires=[
        "filelock>=3.6",
        "jinja2>=3.0",
        "joblib>=0.17",
        "matplotlib>=3.5",
        "numpy>=1.21",
        "pyserial>=3.5",
        "PyYAML>=5.4",
        "tqdm>=4.57",
    ],
    extras_require={
        "ros": [f"{wheel}; {WHERE_WHEELS_EXIST}" for wheel in ROS_WHEELS],
        "fast": ["numba>=0.60", "scipy"],  # numba takes its matrix products from scipy
        "gym": ["gymnasium>=1.0", "threadpoolctl"],
        "cluster": ["dask[distributed]"],
        "test": ["hypothesis", "pytest", "pytest-xdist"],
        "lint": ["import-linter", "mypy", "ruff", "types-pyserial", "types-PyYAML", "types-tqdm"],
    },
    entry_points={
        "console_scripts": [
            f"dfql = {NAME}.cli:main",
            *(f"{node} = {NAME}.nodes.{node}:main" for node in NODES),
        ]
    },
)
