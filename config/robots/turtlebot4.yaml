# Clearpath TurtleBot 4 Standard. Metres, seconds and radians; x is forward and y is left.
radius: 0.175  # as in its Nav2 configuration; the body's is 0.164
# The wheels and their limits are those of iRobot's model of the Create 3 base.
wheel_base: 0.233
wheel_radius: 0.03575
max_speed: 0.306  # with the base's safety features on, as they are by default
acceleration: 0.9
turn_acceleration: 7.725
speed_unit: 0.001
encoder_tick: 0.0001
reach: 0.35
sensor_rate: 5  # the least at which an RPLIDAR A1 turns
field: 0.5236
noise: 5  # mm
# From the robot's URDF.
lidar:
  x: -0.04
  y: 0.0
  heading: 1.5708
  beams: 640
  range_min: 0.164
  range_max: 12.0
# Sectors of the scan, each `field` wide, as x, y and heading. Together they see all round.
sensors:
  - [0.0, 0.0, 1.5708]
  - [0.0, 0.0, 1.1781]
  - [0.0, 0.0, 0.7854]
  - [0.0, 0.0, 0.2618]
  - [0.0, 0.0, -0.2618]
  - [0.0, 0.0, -0.7854]
  - [0.0, 0.0, -1.1781]
  - [0.0, 0.0, -1.5708]
  - [0.0, 0.0, -2.0944]
  - [0.0, 0.0, -2.618]
  - [0.0, 0.0, 3.1416]
  - [0.0, 0.0, 2.618]
  - [0.0, 0.0, 2.0944]
