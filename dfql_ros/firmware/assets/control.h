// One control step: sensors, reflexes or rules, a safety check, and wheels.
#pragma once

#ifdef __AVR__
#include <avr/wdt.h>
#endif

#include "behaviour.h"
#include "robot.h"
#include "rules.h"
#include "safety.h"

// A robot that searches or recovers for {{ "%g" % seconds }} s is lost, lifted or blind. It stops until it is reset.
const unsigned long REFLEX_STEPS = {{ steps }};

bool read_sensors(float readings[SENSORS]);
void drive_wheels(float left, float right);

// Turn readings into proximities, in place. Return false if any is not a number.
inline bool to_proximities(float values[SENSORS])
{
    for (int i = 0; i < SENSORS; i++) {
        if (isnan(values[i]))
            return false;
        const float range = distance_of(SENSOR[i], values[i]) - stored(SENSOR[i].offset);
        const float proximity = 1 - range * (1 / REACH);
        values[i] = constrain(proximity, 0, 1);
    }
    return true;
}

inline void control_step()
{
    static bool blocked = false;  // the last move was refused
    static unsigned long reflex_steps = 0;
    float proximity[SENSORS];
    if (!read_sensors(proximity) || !to_proximities(proximity) || reflex_steps >= REFLEX_STEPS) {
        drive_wheels(0, 0);
        return;
    }
    double inputs[DFQL_INPUTS];
    for (int i = 0; i < DFQL_INPUTS; i++)
        inputs[i] = proximity[pgm_read_byte(&INPUT_SENSOR[i])];

    Move move;
    if (reflex(inputs, proximity, blocked, move)) {
        reflex_steps++;
    } else {
        reflex_steps = 0;
        double action[DFQL_OUTPUTS];
        dfql_predict(inputs, action);
        move = move_of(action);
    }

    // Few sensors look back, so the robot never reverses: it only turns, or else is blocked.
    const bool only_backs = move.length < 0 && fabs(move.turn) < 1;
    float forward = fmax(move.length, 0) * (STEP / PERIOD);
    float turning = move.turn * (DEG_TO_RAD * WHEEL_BASE / 2 / PERIOD);
    // Both wheels slow down alike, so that the arc is kept.
    const float slowing = MAX_SPEED / fmax(forward + fabs(turning), MAX_SPEED);
    forward *= slowing;
    turning *= slowing;
    blocked = only_backs || !allow(proximity, forward * PERIOD, turning * (-2 * PERIOD / WHEEL_BASE));
    if (blocked)
        drive_wheels(0, 0);
    else
        drive_wheels(forward + turning, forward - turning);
}

inline void begin_driving()
{
    drive_wheels(0, 0);
#ifdef __AVR__
    wdt_enable(WDTO_500MS);  // a sketch that hangs is restarted, which stops the wheels
#endif
}

// Take a step when one is due. Call this as often as you can.
inline void keep_driving()
{
    static unsigned long last = 0;
    const unsigned long now = micros(), period = PERIOD * 1e6;
#ifdef __AVR__
    wdt_reset();
#endif
    if (now - last >= period) {
        last = now;
        control_step();
    }
}
