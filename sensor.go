package medley

// SensorOptions are the choices of the task "sensor".
type SensorOptions struct{}

var sensorTask task
