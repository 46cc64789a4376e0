# ROBOTIS TurtleBot3 Waffle Pi. Metres, seconds and radians; x is forward and y is left.
radius: 0.238  # its rear corners, by the URDF, which sweep this circle when it turns on the spot
wheel_base: 0.287
wheel_radius: 0.033
max_speed: 0.26
# The motors have no set limit. This is that of ROBOTIS's Gazebo model, and the same on each wheel.
acceleration: 1.0
turn_acceleration: 7.0
speed_unit: 0.0008
command_unit: 0.01
encoder_tick: 0.00005
reach: 0.35
sensor_rate: 5
field: 0.5236
noise: 5  # mm
# The pose is from the robot's URDF. The limits are the tighter of the LDS-01's and the LDS-02's, so
# that either lidar works.
lidar:
  x: -0.064
  y: 0.0
  heading: 0.0
  beams: 360
  trims: true
  range_min: 0.16
  range_max: 3.5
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
