// Obstacle avoidance: its inputs, its action and its reflexes.
#pragma once

#include "robot.h"

// The sensors that are {{ constants.SENSORS | join(", ") }}.
const unsigned char INPUT_SENSOR[] PROGMEM = {{ literal(behaviour.sensors) }};

// An action is the speeds of the two wheels, in ordinary steps.
inline Move move_of(const double action[])
{
    const float left = action[0], right = action[1];
    return {(left + right) / 2, (left - right) * float(RAD_TO_DEG * STEP / WHEEL_BASE)};
}

// When blocked, turn to free space. With nothing in sight, wander on.
// Return false if the rules are to drive.
inline bool reflex(const double inputs[], const float proximity[], bool blocked, Move &move)
{
    const float DETECTED = {{ constants.DETECTED }};
    const float WANDER = {{ literal(behaviour.settings.wander) }};  // the deviation of a random turn, in degrees
    static float escape_turn = 0;
    static bool escaping = false;

    if (blocked) {
        // Keeping to one direction until free gets the robot out of a corner.
        if (escape_turn == 0) {
            float leftwards = 0;
            for (int i = 0; i < SENSORS; i++)
                leftwards += stored(SENSOR[i].side) * proximity[i];
            escape_turn = leftwards < 0 ? -30 : 30;
        }
        escaping = true;
        move = {0, escape_turn};
        return true;
    }
    if (escaping) {
        escaping = false;
        move = {1, 0};
        return true;
    }
    escape_turn = 0;
    for (unsigned i = 0; i < sizeof INPUT_SENSOR; i++)
        if (inputs[i] >= DETECTED)
            return false;
    // Dead straight runs between the same few walls would settle into a loop.
    static uint16_t chance = 1;
    chance = chance * 25173u + 13849u;  // Arduino's random() would take 500 bytes more
    move = {1, int16_t(chance) * (WANDER / 18919)};  // which is the deviation of such a number
    return true;
}
