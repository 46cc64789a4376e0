# A sample parameter file. Copy it, take the # off what you want to change, and name it:
#
#   ros2 launch dfql_ros wall_following.launch.py params_file:=my.yaml
#   dfql up wall_following params_file:=my.yaml
#   dfql train wall_following --params my.yaml --out rules.json
#
# An argument overrides this file. What neither sets comes from the rule file on a resume, and is
# otherwise as shown here. docs/parameters.md lists every parameter, with its range.

/**:                                  # every node, in any namespace
  ros__parameters:
    # enable_stamped_cmd_vel: true    # TwistStamped; an external base is asked, unless this is set
    # backend: sim                    # or khepera, webots, external
    # robot: khepera1                 # a profile's name or path; hardware has no default
    # arena: l_room                   # an arena's name or path; each behaviour has its own
    # seed: 0                         # in lockstep, the same seed gives the same run

/**/bridge:
  ros__parameters:
    speed: 1.0                        # simulated seconds per second; 0 is lockstep
    # port: /dev/ttyUSB0              # a Khepera's serial device, or a pyserial URL
    # sim:                            # make the simulated robot worse than its profile
    #   delay: 0.0                    # until a command reaches the wheels, s
    #   weak_wheel: 0.0               # the share of its speed that the left wheel lacks

/**/learner:
  ros__parameters:
    save_interval: 10.0               # s
    # learner: dfql                   # or rl_hnfp, rl_hnfb, or a baseline
    # preset: default                 # or paper: the settings as published
    # prior: none                     # or a file of your own rules, to be improved
    # learning: true                  # false drives by the rules, and writes nothing
    # steps: 0                        # save and exit after so many; 0 is never
    # task:
    #   episode_steps: 1000
    #
    # `learning_rate` and `exploration` depend on the learner and the preset. Like `learning`,
    # they can be changed while the robot drives: ros2 param set /learner exploration 0.1

/**/inspector:
  ros__parameters:
    page_port: 8765                   # the live page, on loopback
