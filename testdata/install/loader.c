// Prints the start of the name of the first device that Level Zero's loader finds.
#include <level_zero/ze_api.h>
#include <stdio.h>

int main(void) {
  uint32_t count = 1;
  ze_driver_handle_t driver;
  ze_device_handle_t device;
  ze_device_properties_t properties = {.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES};
  if (zeInit(0) || zeDriverGet(&count, &driver) || zeDeviceGet(driver, &count, &device) || zeDeviceGetProperties(device, &properties))
    return 1;
  printf("%.13s\n", properties.name);
}
