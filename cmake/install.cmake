# `cmake --install`: a tree that can be moved, and needs only the system's C library.

if(CMAKE_INSTALL_PREFIX_INITIALIZED_TO_DEFAULT)
  set_property(CACHE CMAKE_INSTALL_PREFIX PROPERTY VALUE /opt/sonofold)  # It has its own libstdc++.
endif()

install(TARGETS ${programs} ${plug_ins} RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
install(DIRECTORY ${shipped_folders} docs DESTINATION .)
install(DIRECTORY proto/sonofold/v1 proto/sonofold/model DESTINATION proto/sonofold)
install(FILES CHANGELOG.md LICENSE README.md ${dictionaries} DESTINATION .)
install(FILES ${ocr_model} DESTINATION ocr)
install(FILES ${fonts} DESTINATION fonts)

list(TRANSFORM programs PREPEND bin/ OUTPUT_VARIABLE linked)
list(TRANSFORM plug_ins REPLACE .+ lib/lib\\0.so)
install(CODE "
  set(tree \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}\")
  foreach(file ${linked} ${plug_ins})
    file(RPATH_SET FILE \"\${tree}/\${file}\" NEW_RPATH \"\\\$ORIGIN/../lib\")
  endforeach()
  execute_process(COMMAND \"${PROJECT_SOURCE_DIR}/tools/run/libraries.sh\" \"${CMAKE_PREFIX_PATH}\"
                          \"${PROJECT_BINARY_DIR}\" \"\${tree}\" COMMAND_ERROR_IS_FATAL ANY)")
