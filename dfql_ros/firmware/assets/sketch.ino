// A robot that drives by fuzzy rules. Fill in the two functions, and leave the rest.
// Exporting again replaces the other files of this folder, and keeps this one.

#include "control.h"

// Read each of the robot's range sensors. robot.h lists them in order, and gives the unit.
// Return false if any cannot be read, which stops the robot.
bool read_sensors(float readings[SENSORS])
{
    // For example: readings[0] = analogRead(A0);
    (void)readings;
    return false;
}

// Set the speeds of the wheels' rims, in m/s. Forward is positive.
void drive_wheels(float left, float right)
{
    // For example: analogWrite(5, 255 * fabs(left) / MAX_SPEED); digitalWrite(4, left < 0);
    (void)left;
    (void)right;
}

void setup()
{
    // Set up the pins here.
    begin_driving();
}

void loop()
{
    keep_driving();
}
