# K-Team Khepera IV. Metres, seconds and radians; x is forward and y is left.
radius: 0.07
wheel_base: 0.1054
wheel_radius: 0.021
max_speed: 0.4  # well below what the motors can do, which would be too fast for a room
speed_unit: 0.0006781
encoder_tick: 0.000006781
reach: 0.2
sensor_rate: 100
field: 0.5236
noise: 5
nose: 0.12  # a corner's tip fits deep between sensors 45 degrees apart
padding: 0.012  # and so it does beside the robot
dialect: khepera4
baud: 115200
margin: 0.01
webots: Khepera4
# x, y and heading, in firmware order: clockwise from the back left.
sensors:
  - [-0.0494, 0.0494, 2.3562]
  - [0.0, 0.07, 1.5708]
  - [0.0494, 0.0494, 0.7854]
  - [0.07, 0.0, 0.0]
  - [0.0494, -0.0494, -0.7854]
  - [0.0, -0.07, -1.5708]
  - [-0.0494, -0.0494, -2.3562]
  - [-0.07, 0.0, 3.1416]
# Distance from the sensor, and counts: the curve that Webots uses.
response: [[0.0, 1023], [0.03, 990], [0.04, 800], [0.05, 500], [0.06, 400], [0.07, 350],
           [0.08, 280], [0.09, 250], [0.1, 220], [0.15, 180], [0.2, 120]]
